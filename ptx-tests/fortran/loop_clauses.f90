! The clauses that flang leaves out of device code decide which thread runs which iteration.
! BUILDS: O0 O3-lto
module loop_cases
  use omp_lib
  implicit none
contains
  subroutine static_schedules(chunk)
    integer :: chunk, owner(0:63), team(0:63), threads, teams, last, i, j
    !$omp target parallel do num_threads(4) schedule(static, chunk) map(from: owner, threads)
    do i = 0, 63
      owner(i) = omp_get_thread_num()
      if (i == 0) threads = omp_get_num_threads()
    end do
    if (any(owner /= [(mod(i / chunk, threads), i = 0, 63)])) error stop 1

    !$omp target parallel do num_threads(4) schedule(static) collapse(2) lastprivate(last) map(from: owner, last)
    do j = 14, 0, -2
      do i = 0, 7
        owner((14 - j) * 4 + i) = omp_get_thread_num()
        last = 100 * j + i
        if (i < 3) cycle
        if (j > 20) error stop 2
      end do
    end do
    if (any(owner /= [(i / 16, i = 0, 63)]) .or. last /= 7) error stop 3

    !$omp target teams distribute parallel do num_teams(3) num_threads(2) dist_schedule(static, 10) &
    !$omp schedule(static, 3) map(from: owner, team, teams)
    do i = 0, 63
      owner(i) = omp_get_thread_num()
      team(i) = omp_get_team_num()
      if (i == 0) teams = omp_get_num_teams()
    end do
    if (any(team /= [(mod(i / 10, teams), i = 0, 63)])) error stop 4
    if (any(owner /= [(mod(mod(i, 10) / 3, 2), i = 0, 63)])) error stop 5

    !$omp target teams distribute num_teams(4) dist_schedule(static) map(from: team)
    do i = 0, 63
      team(i) = omp_get_team_num()
    end do
    if (any(team /= [(i / 16, i = 0, 63)])) error stop 6
  end subroutine

  subroutine dynamic_schedules(none)
    integer :: none, owner(0:59), order(60), next, total, i
    total = 0
    next = 0
    !$omp target parallel num_threads(5) map(total, next) map(from: owner, order)
    !$omp do schedule(dynamic, 6)
    do i = 0, 59
      owner(i) = omp_get_thread_num()
    end do
    !$omp do schedule(guided) reduction(+: total)
    do i = 1, 100
      total = total + i
    end do
    !$omp do schedule(runtime)
    do i = 1, none
      error stop 10
    end do
    !$omp do ordered schedule(dynamic, 2)
    do i = 1, 60
      if (mod(i, 7) == 0) cycle
      !$omp ordered
      next = next + 1
      order(next) = i
      !$omp end ordered
    end do
    !$omp end target parallel
    if (any(owner /= [(owner(i / 6 * 6), i = 0, 59)]) .or. total /= 5050) error stop 11
    if (any(order(:next) /= pack([(i, i = 1, 60)], [(mod(i, 7) /= 0, i = 1, 60)]))) error stop 12
  end subroutine

  ! The first wave waits inside the loop for a flag that the second sets after it.
  subroutine no_barrier
    integer :: flag, seen, i
    flag = 0
    !$omp target parallel num_threads(128) private(seen) map(flag)
    !$omp do schedule(static, 1)
    do i = 0, omp_get_num_threads() - 1
      seen = i
      do while (seen == 0)
        !$omp atomic read
        seen = flag
      end do
    end do
    !$omp end do nowait
    if (omp_get_thread_num() == 127) then
      !$omp atomic write
      flag = 1
    end if
    !$omp end target parallel
  end subroutine

  subroutine linear_variables
    integer :: y(600), slot, i
    y = 0
    slot = 1
    !$omp target map(y, slot)
    !$omp parallel do linear(slot: 2) schedule(static, 7)
    do i = 1, 300
      y(slot) = i
      slot = slot + 2
    end do
    !$omp end target
    if (slot /= 601 .or. any(y(1::2) /= [(i, i = 1, 300)])) error stop 20
    slot = 1
    !$omp target map(y, slot)
    !$omp parallel do simd linear(slot: 2)
    do i = 300, 1, -1
      y(i) = slot
      slot = slot + 2
    end do
    !$omp end target
    if (slot /= 601 .or. any(y(300:1:-1) /= [(2 * i - 1, i = 1, 300)])) error stop 21
  end subroutine

  subroutine broadcasts
    integer :: got(0:3), mine
    integer, allocatable :: list(:)
    !$omp target map(from: got)
    call omp_set_num_threads(4)
    !$omp parallel private(mine, list)
    mine = -1
    !$omp single
    mine = 42
    allocate (list(5), source=3)
    !$omp end single copyprivate(mine, list)
    got(omp_get_thread_num()) = mine + sum(list)
    !$omp end parallel
    !$omp end target
    if (any(got /= 57)) error stop 30
  end subroutine

  ! A team's threads take these loops, so each needs its own `t` and `k`.
  subroutine loops_for_other_compilers(n)
    integer :: n, a(n, 6), rows(6), total, t, i, j, k
    total = 0
    !$omp target teams distribute simd collapse(2) reduction(+: total) map(from: a)
    do j = 1, 6
      do i = 1, n
        t = 0
        do k = 1, j
          t = t + i
        end do
        a(i, j) = t
        total = total + t
      end do
    end do
    if (any(a /= reshape([((i * j, i = 1, n), j = 1, 6)], [n, 6])) .or. total /= sum(a)) error stop 40
    !$omp target teams loop bind(teams) private(t, total) map(from: rows)
    do j = 1, 6
      !$omp loop bind(parallel)
      do i = 1, n
        t = a(i, j)
        a(i, j) = t + t
      end do
      total = 0
      !$omp loop reduction(+: total)
      do i = 1, n
        total = total + a(n + 1 - i, j)
      end do
      rows(j) = total
    end do
    if (any(rows /= [(j * n * (n + 1), j = 1, 6)])) error stop 41
  end subroutine

  ! These carry a value from one iteration to a later one, and must stay with one thread.
  subroutine dependent_iterations(n)
    integer :: n, a(n + 1, 2), b(n, 2), t, i, j
    a = 0
    !$omp target teams distribute private(t) map(from: b)
    do j = 1, 2
      !$omp simd
      do i = 1, n
        a(i + 1, j) = i
        b(i, j) = a(i, j)
      end do
      t = 0
      !$omp simd
      do i = 1, n
        t = t + 1
        a(i, j) = t
      end do
    end do
    if (any(b(:, 2) /= [(i - 1, i = 1, n)]) .or. any(a(:n, 1) /= [(i, i = 1, n)])) error stop 50
  end subroutine

  ! The device's values count, and not those from which the host sizes the launch.
  subroutine bounds_from_the_device
    integer :: counts(2), visits, i
    counts = 5
    visits = 0
    !$omp target data map(to: counts)
    !$omp target
    counts(2) = 70
    !$omp end target
    !$omp target teams distribute parallel do reduction(+: visits)
    do i = counts(1), twice(maxval(counts))
      visits = visits + 1
    end do
    !$omp target teams distribute parallel do reduction(+: visits)
    do i = 1, count([(i, i = 1, 9)] > 2)
      visits = visits + 1000
    end do
    !$omp end target data
    if (visits /= 7136) error stop 60
  end subroutine

  pure integer function twice(number)
    !$omp declare target
    integer, intent(in) :: number
    twice = 2 * number
  end function
end module

program loop_clauses
  use loop_cases
  call static_schedules(8)
  call dynamic_schedules(0)
  call no_barrier
  call linear_variables
  call broadcasts
  call loops_for_other_compilers(70)
  call dependent_iterations(70)
  call bounds_from_the_device
end program
