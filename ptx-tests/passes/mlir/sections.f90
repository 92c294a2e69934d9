! CASE: -DCONSTRUCT=sections
! GAINS: "omp.wsloop"
! LOSES: "omp.section"
! CASE: -DCONSTRUCT=single
! KEEPS:
subroutine run(a)
  !$omp declare target
  integer :: a
  !$omp CONSTRUCT
  a = 1
  !$omp end CONSTRUCT
end subroutine
