! CASE: -cpp -DSHARED -DCLAUSE=
! LOSES: call void @__kmpc_for_static_loop_4u(
! GAINS: call void @__kmpc_barrier(
! CASE: -cpp -DSHARED -DCLAUSE=nowait
! LACKS: call void @__kmpc_barrier(
! LOSES: call void @__devicertl_loop_has_nowait(
! CASE: -cpp
! KEEPS:
subroutine run(a)
  integer :: a(8), i
  !$omp target parallel map(a)
#ifdef SHARED
  !$omp do CLAUSE
#endif
  do i = 1, 8
    a(i) = i
  end do
  a(1) = 0
  !$omp end target parallel
end subroutine
