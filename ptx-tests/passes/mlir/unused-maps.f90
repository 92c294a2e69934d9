! CASE: -DCLAUSE=private
! GAINS: "arith.addi"
! CASE: -DCLAUSE=firstprivate
! KEEPS: "arith.addi"
subroutine run(a, t)
  integer :: a(8), t(8)
  !$omp target
  !$omp parallel CLAUSE(t)
  t(1) = a(1) + 1
  !$omp end parallel
  !$omp end target
end subroutine
