! CASE: -DCLAUSE=linear(k:2)
! LOSES: linear_var_types
! GAINS: "omp.barrier"
! CASE: -DCLAUSE=private(k)
! KEEPS:
subroutine run(a, k)
  !$omp declare target
  integer :: a(8), k, i
  !$omp do CLAUSE
  do i = 1, 8
    k = k + 2
  end do
end subroutine
