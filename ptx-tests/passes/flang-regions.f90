! CASE: -cpp -DCONSTRUCT=parallel
! GAINS: _wrapper
! CASE: -cpp -DCONSTRUCT=teams
! LACKS: _wrapper
subroutine run(a)
  integer :: a
  !$omp target map(a)
  !$omp CONSTRUCT
  a = 1
  !$omp end CONSTRUCT
  !$omp end target
end subroutine
