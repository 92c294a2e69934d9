! CASE: -DLENGTH=n
! REFUSES: device-refusals.f90:8: device code cannot have a `reduction` of `a`
! CASE: -DLENGTH=8
! KEEPS:
subroutine run(a, n)
  integer :: n, a(LENGTH)
  !$omp target
  !$omp parallel reduction(+: a)
  a = a + 1
  !$omp end parallel
  !$omp end target
end subroutine
