! CASE: -cpp -DSHARED
! LOSES: call void @__kmpc_for_static_loop_4u(
! CASE: -cpp
! KEEPS:
subroutine run(a)
  integer :: a(8), i
  !$omp target parallel map(a)
#ifdef SHARED
  !$omp do
#endif
  do i = 1, 8
    a(i) = i
  end do
  !$omp end target parallel
end subroutine
