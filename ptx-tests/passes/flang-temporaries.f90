! CASE: -cpp -DTEMPORARY
! GAINS: @__devicertl_allocate_temporary(
! CASE: -cpp
! KEEPS:
subroutine reverse(a, n)
  !$omp declare target
  integer :: n, a(n)
  integer, allocatable :: own(:)
#ifdef TEMPORARY
  a = a(n:1:-1) + 1
#else
  allocate(own(n))
  own(1) = a(1)
  a(2) = own(1)
  deallocate(own)
#endif
end subroutine
subroutine run(a, n)
  integer :: n, a(n)
  !$omp target map(a)
  call reverse(a, n)
  !$omp end target
end subroutine
