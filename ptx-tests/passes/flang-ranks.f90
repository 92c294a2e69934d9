! CASE: -cpp -DELEMENT=real
! GAINS: _rank2(
! CASE: -cpp -DELEMENT=type(point)
! KEEPS:
subroutine copy(a, b)
  !$omp declare target
  type point
    sequence
    real :: x
  end type
  ELEMENT, allocatable :: a(:, :), b(:, :)
  a = b
end subroutine
