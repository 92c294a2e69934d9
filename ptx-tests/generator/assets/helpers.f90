! What the kernels of a generated Fortran program call. Every value is a small whole number.
module helpers
  implicit none
  type pair
    integer :: first = 3
    real(8) :: second = 4
  end type
contains
  pure integer function scrambled(number, salt)
    !$omp declare target
    integer, intent(in) :: number
    integer, intent(in), optional :: salt
    scrambled = modulo(number, 1009) * 31
    if (present(salt)) scrambled = scrambled + salt
    scrambled = modulo(scrambled, 97)
  end function

  ! It is not `declare target`, and has an automatic array.
  pure integer function through_column(length, number)
    integer, intent(in) :: length, number
    integer :: column(length), level
    column = [(modulo(number * level, 13), level = 1, length)]
    through_column = sum(column(::2)) + maxloc(column, 1)
  end function

  pure integer function weighed(items)
    !$omp declare target
    integer, intent(in) :: items(0:)
    weighed = items(0) + 2 * items(ubound(items, 1)) + size(items)
  end function

  pure subroutine advance(both, number)
    !$omp declare target
    type(pair), intent(inout) :: both
    integer, intent(in) :: number
    both = pair(modulo(both%first + number, 50), both%first)
  end subroutine

  integer function checksum(items)
    integer :: items(:, :), i, j
    checksum = 0
    do j = 1, size(items, 2)
      do i = 1, size(items, 1)
        checksum = modulo(checksum * 31 + modulo(items(i, j), 100003), 1000003)
      end do
    end do
  end function
end module
