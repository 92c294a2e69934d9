! Standard parallel loops.
! PRINTS: ok
! FLAGS: -fdo-concurrent-to-openmp=device
program do_concurrent
  implicit none
  integer, parameter :: n = 3000, m = 20
  real :: x(n), y(n), table(m, m), least, total
  complex(8) :: phase
  integer(16) :: wide
  integer :: i, j

  x = [(real(i), i = 1, n)]
  y = 1
  do concurrent (i = 1:n)
    y(i) = y(i) + 3 * x(i)
  end do
  if (any(y /= 1 + 3 * x)) error stop 1

  do concurrent (j = 1:m, i = 1:m)
    table(i, j) = i * j
  end do
  if (sum(table) /= (m * (m + 1) / 2)**2) error stop 2

  ! The first index is the one along a column, and two have steps.
  do concurrent (i = m:1:-1, j = 1:m:2)
    table(i, j) = -table(i, j)
  end do
  if (any(table(:, 1::2) > 0) .or. any(table(:, 2::2) < 0)) error stop 3

  least = 1000
  total = 0
  do concurrent (i = 1:200) reduce(min: least) reduce(+: total)
    least = min(least, abs(x(i) - 77) + 5)
    total = total + x(i)
  end do
  if (least /= 5 .or. total /= 20100) error stop 4

  ! Neither fits an argument of the kernel.
  phase = cmplx(2, m, 8)
  wide = shiftl(int(m, 16), 70)
  do concurrent (i = 1:m)
    y(i) = real(aimag(phase)) + int(shiftr(wide, 69))
  end do
  if (any(y(:m) /= 3 * m)) error stop 5
  print '(a)', 'ok'
end program
