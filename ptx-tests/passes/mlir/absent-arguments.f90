! CASE: -DKIND=optional
! GAINS: "fir.is_present"
! GAINS: "fir.absent"
! CASE: -DKIND=target
! LACKS: "fir.is_present"
subroutine run(a, factor)
  integer, KIND :: a(8), factor
  !$omp target
  a = factor
  !$omp end target
end subroutine
