! CASE: -DCLAUSE=schedule(static,2)
! GAINS: @omp_get_thread_num
! CASE: -DCLAUSE=schedule(dynamic)
! GAINS: @__kmpc_dispatch_next_8u
! CASE: -DCLAUSE=schedule(static,1)
! KEEPS:
subroutine run(a)
  !$omp declare target
  integer :: a(8), i
  !$omp do CLAUSE
  do i = 1, 8
    a(i) = i
  end do
end subroutine
