! CASE: -DCLAUSE=nowait
! GAINS: @__devicertl_loop_has_nowait
! CASE: -DCLAUSE=
! KEEPS:
subroutine run(a)
  !$omp declare target
  integer :: a(8), i
  !$omp do CLAUSE
  do i = 1, 8
    a(i) = i
  end do
end subroutine
