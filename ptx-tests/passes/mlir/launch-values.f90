! CASE: -DLAST=count(a>0)
! GAINS: ByCopy
! CASE: -DLAST=a(1)
! KEEPS: ByCopy
subroutine run(a)
  integer :: a(8), i
  !$omp target teams distribute
  do i = 1, LAST
    a(i) = i
  end do
end subroutine
