! CASE: -fdo-concurrent-to-openmp=device
! GAINS: collapse_num_loops = 2
! GAINS: to|from|implicit
! CASE:
! LACKS: collapse_num_loops = 2
! KEEPS: ByCopy
subroutine run(a, total)
  integer :: a(8, 8), total, i, j
  do concurrent (i = 1:8, j = 1:8) reduce(+: total)
    total = total + a(i, j)
  end do
  !$omp target teams distribute
  do i = 1, 8
    a(i, 1) = total
  end do
end subroutine
