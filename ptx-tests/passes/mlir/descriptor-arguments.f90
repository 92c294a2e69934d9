! CASE:
! LOSES: members_index
! CASE: -DON_DEVICE
! KEEPS: members_index
module arrays
  integer, allocatable :: a(:)
#ifdef ON_DEVICE
  !$omp declare target(a)
#endif
contains
  subroutine run
    !$omp target
    a(1) = 1
    !$omp end target
  end subroutine
end module
