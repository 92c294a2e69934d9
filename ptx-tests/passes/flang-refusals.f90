! CASE: -cpp -DORDERED
! REFUSES: ordered
! CASE: -cpp
! KEEPS:
subroutine run(a)
  integer :: a(8), i
  !$omp target map(a)
#ifdef ORDERED
  !$omp parallel do ordered
#else
  !$omp parallel do
#endif
  do i = 2, 8
#ifdef ORDERED
    !$omp ordered
#endif
    a(i) = i
#ifdef ORDERED
    !$omp end ordered
#endif
  end do
  !$omp end target
end subroutine
