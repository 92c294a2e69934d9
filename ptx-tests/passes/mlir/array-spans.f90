! CASE: -DKIND=target
! GAINS: var_type = i8
! GAINS: "omp.target_update"
! CASE: -DKIND=contiguous
! LACKS: var_type = i8
subroutine run(a)
  integer, KIND :: a(:)
  !$omp target update from(a)
end subroutine
