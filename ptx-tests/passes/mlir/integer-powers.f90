! CASE: -DKIND=8
! GAINS: @__devicertl_powi
! CASE: -DKIND=4
! KEEPS: math.fpowi
subroutine run(x, n)
  !$omp declare target
  real :: x
  integer(KIND) :: n
  x = x**n
end subroutine
