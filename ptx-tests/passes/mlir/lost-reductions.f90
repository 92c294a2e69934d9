! CASE: -DAFTER=
! EXPLAINS: lost-reductions.f90:8: the result of the reduction of `total` never reaches the host
! CASE: -DAFTER=a(1)=total
! KEEPS:
subroutine run(a, total)
  integer :: a(8), total, i
  !$omp target
  !$omp parallel do reduction(+: total)
  do i = 1, 8
    total = total + a(i)
  end do
  AFTER
  !$omp end target
end subroutine
