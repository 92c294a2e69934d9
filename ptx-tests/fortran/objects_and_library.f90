! Derived types, the corners of the library, and what flang's own front end refuses for a GPU.
! BUILDS: O0 O3-lto
! RUN:
! RUN: abort
! STOPS: Fortran ABORT
! RUN: large columns
! STOPS: They take 2400000 bytes in each thread
! AMD-SKIP: its heap is all of the device's memory
module library_cases
  use, intrinsic :: ieee_arithmetic, only: ieee_is_nan, ieee_is_finite, ieee_value, ieee_positive_inf
  implicit none
  type callback
    integer :: number = 7
    procedure(), pointer, nopass :: action => null()
  end type
  type node
    integer :: value = 0
    type(node), pointer :: next => null()
  end type
  type bag
    integer, allocatable :: items(:)
  end type
  type guard
    integer, pointer :: count => null()
  contains
    final :: leave
  end type
  type, extends(guard) :: pair_of_guards
    type(guard) :: second
  end type
  type shape
    integer :: sides = 0
  end type
  type, extends(shape) :: square
    integer :: width = 0
  end type
  type cell
    integer :: id
  end type
  type tile
    type(cell) :: c(2, 2)
  end type
contains
  subroutine leave(self)
    !$omp declare target
    type(guard), intent(inout) :: self
    self%count = self%count + 1
  end subroutine

  subroutine guarded(count)
    integer, target :: count
    type(pair_of_guards) :: local
    local%count => count
    local%second%count => count
  end subroutine

  subroutine types(n)
    integer :: n, i
    integer, target :: count
    type(callback), allocatable :: table(:)
    type(node), target :: nodes(n)
    type(bag) :: a, b, many(4)
    class(shape), allocatable :: made, moved
    allocate (table(n))
    if (any([(associated(table(i)%action), i = 1, n)])) error stop 1
    nodes(1)%next => nodes(2)
    nodes(2)%value = n
    if (nodes(1)%next%value /= n) error stop 2
    a%items = [1, 2, n]
    b = a
    many = a
    a%items(1) = 9
    if (sum(b%items) /= 3 + n .or. sum(many(3)%items) /= 3 + n) error stop 3
    count = 0
    call guarded(count)
    if (count /= 2) error stop 4
    allocate (made, source=square(4, 7))
    call move_alloc(made, moved)
    select type (moved)
    type is (square)
      if (moved%width /= 7 .or. same_type_as(moved, made)) error stop 5
    class default
      error stop 6
    end select
  end subroutine

  subroutine corners(n)
    integer :: n, status
    character(kind=4, len=3) :: wide(2)
    character(kind=4, len=1) :: short(2)
    character(len=20) :: message
    character(:), allocatable :: text
    integer, allocatable :: a(:)
    integer, pointer :: p(:)
    integer(2) :: top
    short = [4_'a', 4_'b']
    wide = short
    wide = adjustr(wide)
    if (ichar(wide(2)(1:1)) /= 32 .or. ichar(wide(2)(3:3)) /= ichar('b')) error stop 10
    if (findloc([1_16, 2_16**64 + n], int(n, 16), 1) /= 0) error stop 11
    if (findloc([1.0, 16777216.0], 16777213 + n, 1) /= 2) error stop 12
    message = ''
    allocate (a(n))
    allocate (a(n), stat=status, errmsg=message)
    if (message == '') error stop 13
    allocate (p(n), source=2)
    if (sum(p) /= 2 * n) error stop 14
    deallocate (p)
    text = 'ab'
    text = text // 'cde'
    if (len(text) /= 5) error stop 15
    top = 2
    !$omp atomic
    top = max(top, int(n, 2))
    if (top /= n) error stop 16
  end subroutine

  ! None of the three is `declare target`, and each has 4000 bytes of automatic array.
  subroutine inner(n, r)
    integer :: n, r, work(n)
    work = r; work(mod(r, n) + 1) = 1; r = work(n / 2) + 1
  end subroutine
  subroutine middle(n, r)
    integer :: n, r, work(n)
    work = r; call inner(n, r); r = r + work(mod(r, n) + 1)
  end subroutine
  subroutine outer(n, r)
    integer :: n, r, work(n)
    work = r; call middle(n, r); r = r + work(mod(r, n) + 1)
  end subroutine

  subroutine column(levels, r)
    integer :: levels, r
    real(8) :: t(levels), q(levels, 2)
    t(r) = r
    q(r, :) = t(r)
    call outer(int(q(r, 1)), r)
  end subroutine

  complex(8) function rotated(z)
    complex(8) :: z
    rotated = z * (0, 1)
  end function

  complex(8) function apply(action, z)
    procedure(rotated) :: action
    complex(8) :: z
    apply = action(z)
  end function

  function complex_functions(z, n) result(values)
    complex(8) :: z, values(7)
    integer :: n
    values = [apply(rotated, z), z**n, z**z, sinh(z), acos(z), exp(z) / sqrt(z), cmplx(asinh(cmplx(z)), kind=8)]
  end function
end module

program objects_and_library
  use library_cases
  implicit none
  character(len=12) :: names(4)
  type(tile) :: t(3)
  complex(8) :: z, values(7)
  real(8) :: r(64), zero
  integer :: order(3), choice, got, wanted, n, k

  choice = command_argument_count()
  n = 4
  if (choice > 0) then
    !$omp target teams distribute parallel do
    do k = 1, 64
      if (choice == 1) call abort
      got = 2
      call column(n * 25000, got)
    end do
  end if

  do k = 1, 3
    t(k)%c%id = k
  end do
  order = [2, 3, 1]
  got = 3
  z = (0.5d0, 0.25d0)
  !$omp target map(names, t, order, got) map(from: values)
  call types(n)
  call corners(n)
  call outer(250 * n, got)
  names = 'ab'
  forall (k = 1:3) t(k)%c(1, :)%id = t(4 - k)%c(1, :)%id
  forall (k = 1:3) order(order(k)) = k
  values = complex_functions(z, -n)
  !$omp end target
  wanted = 3
  call outer(250 * n, wanted)
  if (got /= wanted .or. any(names /= 'ab')) error stop 20
  if (any(t(1)%c(1, :)%id /= 3) .or. any(t(3)%c(1, :)%id /= 1) .or. any(order /= [3, 1, 2])) error stop 21
  if (any(abs(values - complex_functions(z, -n)) > 1d-6)) error stop 22

  zero = 0
  r = 1
  r(7) = zero / zero
  r(9) = ieee_value(zero, ieee_positive_inf)
  got = 0
  !$omp target teams distribute parallel do reduction(+: got)
  do k = 1, 64
    if (ieee_is_nan(r(k))) got = got + 1
    if (.not. ieee_is_finite(r(k))) got = got + 10
  end do
  if (got /= 21) error stop 23
end program
