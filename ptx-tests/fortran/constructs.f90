! The constructs that flang hands to the runtime in a way of its own.
! PRINTS: ok
program constructs
  use omp_lib
  implicit none
  integer, parameter :: n = 700, threads = 64
  integer :: i, j, x(n), y(n), total, last, bins(2, 4), owners(threads)
  integer, allocatable :: boxed
  logical :: on_host

  x = [(i, i = 1, n)]

  total = 0
  !$omp target teams distribute reduction(+: total)
  do i = 1, n
    total = total + x(i)
  end do
  call expect('distribute alone', sum(x), total)

  total = 0
  !$omp target teams reduction(+: total) num_teams(3)
  total = total + 1
  !$omp parallel do reduction(+: total) num_threads(40)
  do i = 1, n
    total = total + x(i)
  end do
  !$omp end target teams
  call expect('teams with serial code', 3 * sum(x) + 3, total)

  total = 0
  !$omp target parallel do reduction(+: total) schedule(dynamic, 2) lastprivate(last) map(from: last)
  do i = 1, n
    total = total + x(i)
    last = 2 * i
  end do
  call expect('one team', sum(x), total)
  call expect('lastprivate', 2 * n, last)

  ! Each part reads what other threads wrote before the barrier that ends the part before.
  !$omp target map(from: y, total, on_host)
  on_host = omp_is_initial_device()
  !$omp parallel num_threads(threads)
  !$omp do
  do i = 1, n
    y(i) = x(i)
  end do
  !$omp single
  total = sum(y)
  !$omp end single
  !$omp do
  do i = 1, 2
    y(i) = merge(total, -total, i == 1)
  end do
  !$omp masked
  y(3) = y(1) - y(2)
  !$omp end masked
  !$omp end parallel
  !$omp end target
  call expect('barriers', 2 * sum(x), y(3))
  if (on_host) error stop 'ran on the host'

  bins = 1
  !$omp target teams distribute parallel do reduction(+: bins)
  do i = 1, n
    bins(mod(i, 2) + 1, mod(i / 2, 4) + 1) = bins(mod(i, 2) + 1, mod(i / 2, 4) + 1) + x(i)
  end do
  do i = 0, 7
    call expect('array reduction', 1 + sum(x, mod(x, 8) == i), bins(mod(i, 2) + 1, i / 2 + 1))
  end do

  boxed = 5
  !$omp target teams distribute parallel do reduction(max: boxed)
  do i = 1, n
    boxed = max(boxed, x(i))
  end do
  call expect('allocatable reduction', n, boxed)

  y = 0
  !$omp target teams loop
  do i = n, 1, -3
    y(i) = y(i) + 1
  end do
  !$omp target teams distribute parallel do simd collapse(2)
  do j = 0, 6
    do i = 1, 100
      y(100 * j + i) = y(100 * j + i) + 10
    end do
  end do
  !$omp target teams distribute parallel do
  do i = 1, x(1) - 1
    y(i) = -1
  end do
  call expect('steps, collapse and no trips', n, count(y == merge(11, 10, mod(n - x, 3) == 0)))

  !$omp target parallel do num_threads(threads) schedule(static) map(from: owners)
  do i = 1, threads
    owners(i) = omp_get_thread_num()
  end do
  call expect('a thread for each iteration', threads, count(owners == x(:threads) - 1))
  print *, 'ok'
contains
  subroutine expect(what, expected, actual)
    character(*) :: what
    integer :: expected, actual
    if (expected == actual) return
    print *, what, ': expected', expected, 'actual', actual
    error stop
  end subroutine
end program
