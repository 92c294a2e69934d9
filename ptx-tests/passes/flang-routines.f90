! CASE: -cpp
! LOSES: call i32 @omp_get_thread_num_()
! CASE: -cpp -DOWN
! KEEPS:
#ifdef OWN
integer function omp_get_thread_num()
  !$omp declare target
  omp_get_thread_num = 7
end function
#endif
subroutine run(a)
  integer :: a
  integer, external :: omp_get_thread_num
  !$omp target map(a)
  a = omp_get_thread_num()
  !$omp end target
end subroutine
