! CASE: -DCLAUSE=
! GAINS: to|from|implicit
! CASE: -DCLAUSE=map(alloc:a)
! LACKS: to|from
module arrays
  integer, allocatable :: a(:)
  !$omp declare target(a)
contains
  subroutine run
    !$omp target CLAUSE
    a(1) = 1
    !$omp end target
  end subroutine
end module
