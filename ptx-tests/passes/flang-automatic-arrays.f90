! CASE: -cpp -DLENGTH=n
! GAINS: @__devicertl_allocate_automatic(
! CASE: -cpp -DLENGTH=8
! KEEPS:
subroutine work(a, n)
  !$omp declare target
  integer :: n, a, i
  integer :: own(LENGTH)
  do i = 1, n
    own(i) = i
  end do
  a = own(a)
end subroutine
subroutine run(a, n)
  integer :: a, n
  !$omp target map(a)
  call work(a, n)
  !$omp end target
end subroutine
