! CASE: -DCLAUSE=depend(in:a)
! GAINS: "omp.task"
! LOSES: nowait
! CASE: -DCLAUSE=
! KEEPS: nowait
! LACKS: "omp.task"
subroutine run(a)
  integer :: a(8)
  !$omp target update to(a) nowait CLAUSE
end subroutine
