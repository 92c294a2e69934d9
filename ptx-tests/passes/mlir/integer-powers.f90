! CLANG: 23
! CASE: -DBASE=k
! GAINS: @__devicertl_ipowi
! CASE: -DBASE=x
! KEEPS: math.fpowi
subroutine run(x, k, n)
  !$omp declare target
  real :: x
  integer :: k, n
  x = BASE**n
end subroutine
