! CASE: -DLAST=a(1)
! GAINS: "hlfir.designate"
! CASE: -DLAST=8
! KEEPS: "hlfir.designate"
subroutine run(a)
  integer :: a(8), i
  !$omp target teams
  !$omp distribute
  do i = 1, LAST
    a(i) = i
  end do
  !$omp end target teams
end subroutine
