! The sections see what came before them, and what follows them sees theirs.
! PRINTS: ok
program sections
  use omp_lib
  implicit none
  integer :: total, y(3)
  logical :: on_host

  !$omp target map(from: y, total, on_host)
  on_host = omp_is_initial_device()
  !$omp parallel num_threads(64)
  !$omp single
  total = 21
  !$omp end single
  !$omp sections
  !$omp section
  y(1) = total
  !$omp section
  y(2) = -total
  !$omp end sections
  !$omp masked
  y(3) = y(1) - y(2)
  !$omp end masked
  !$omp end parallel
  !$omp end target
  if (y(3) /= 42) error stop 'a barrier is missing'
  if (on_host) error stop 'ran on the host'
  print *, 'ok'
end program
