! What flang's host code maps wrongly: absent arguments, arrays with gaps, texts and components.
! BUILDS: O0 O3-lto
! RUN:
! RUN: gaps in an array of structures
! STOPS: `boxes` is not contiguous, and its elements have allocatable or pointer components
! NO-KERNEL:
module mapping_cases
  implicit none
  type field
    integer, pointer :: v(:, :) => null()
  end type
  type patch
    real(8), allocatable :: u(:)
  end type
  type mesh
    type(patch), allocatable :: p(:)
  end type
  integer, allocatable :: declared(:)
  !$omp declare target(declared)
  type particle
    integer(2) :: charge
    real(8) :: mass
  end type
contains
  subroutine add(x, factor, weights, shifts, extra, name, total)
    integer :: x(8), i
    integer, optional :: factor, weights(8), shifts(:), total
    integer, optional, allocatable :: extra(:)
    character(*), optional :: name
    !$omp target enter data map(to: weights, shifts)
    !$omp target teams distribute parallel do map(total)
    do i = 1, 8
      x(i) = x(i) + 1
      if (present(factor)) x(i) = x(i) * factor
      if (present(weights)) x(i) = x(i) * weights(i)
      if (present(shifts)) x(i) = x(i) + shifts(i)
      if (present(extra)) x(i) = x(i) + lbound(extra, 1) + extra(i + 2)
      if (present(name)) x(i) = x(i) + len(name)
      if (present(total) .and. i == 1) total = 9
    end do
    !$omp target exit data map(release: weights, shifts)
  end subroutine

  subroutine absent_arguments
    integer :: a(8), twos(8), spaced(16), total
    integer, allocatable :: extra(:)
    a = 1
    twos = 2
    spaced(::2) = 2
    allocate (extra(3:10), source=100)
    call add(a)
    if (any(a /= 2)) error stop 1
    call add(a, 5, twos, spaced(::2), extra, 'four', total)
    if (any(a /= 139) .or. total /= 9) error stop 2
  end subroutine

  subroutine double(x)
    integer :: x(:, 0:), i, j
    !$omp target teams distribute parallel do collapse(2)
    do j = 0, size(x, 2) - 1
      do i = 1, size(x, 1)
        x(i, j) = 2 * x(i, j) + j
      end do
    end do
  end subroutine

  subroutine number(x)
    real(8) :: x(:)
    integer :: i
    !$omp target teams distribute parallel do map(from: x)
    do i = 1, size(x)
      x(i) = i
    end do
  end subroutine

  subroutine number_in_data_region(x, neighbour)
    real(8), target :: x(:), neighbour
    !$omp target data map(from: x)
    call number(x)
    neighbour = -1
    !$omp end target data
  end subroutine

  subroutine arrays_with_gaps
    integer :: a(6, 5), expected(6, 5), j
    type(particle) :: particles(4)
    real(8), target :: r(9)
    a = 1
    expected = 1
    call double(a(5:1:-2, 2:4))
    expected(1:5:2, 2:4) = spread([2, 3, 4], 1, 3)
    call double(a(3:2, :))
    if (any(a /= expected)) error stop 10
    particles = particle(7, 0)
    call number(particles%mass)
    if (any(particles%charge /= 7) .or. any(particles%mass /= [1, 2, 3, 4])) error stop 11
    r = 0
    call number_in_data_region(r(1::4), r(2))
    if (any(r /= [1, -1, 0, 0, 2, 0, 0, 0, 3])) error stop 12

    ! Rows of an array that is on the device, whose other elements differ between the two.
    a = 1
    !$omp target data map(a)
    call double(a(2:5, :))
    a = 9
    !$omp target update to(a(1:1, :), a(6:6, 2:3))
    !$omp target update from(a(2:2, :), a(5:5, :), a(3:4, 1:1))
    expected = 9
    expected(2:5:3, :) = spread([(2 + j, j = 0, 4)], 1, 2)
    expected(3:4, 1) = 2
    if (any(a /= expected)) error stop 13
    !$omp end target data
    expected(2:5, :) = spread([(2 + j, j = 0, 4)], 1, 4)
    expected(6, :) = [1, 9, 9, 1, 1]
    if (any(a /= expected)) error stop 14
  end subroutine

  subroutine texts(any_length, list)
    character(*) :: any_length, list(:)
    character(4) :: mode
    character(:), allocatable :: word
    type record
      character(:), allocatable :: name
    end type
    type(record) :: r
    integer :: got(5)
    mode = 'fast'
    word = 'abcabcabc'
    r%name = word
    !$omp target map(to: word, r%name) map(from: got)
    got(1:2) = [ichar(any_length(2:2)), ichar(mode(2:2))]
    got(3:4) = [index(word, 'cab', back=.true.), index(r%name, 'cab', back=.true.)]
    got(5) = len(list) * ichar(list(2)(3:3))
    mode = 'slow'
    !$omp end target
    if (any(got /= [ichar('b'), ichar('a'), 6, 6, 3 * ichar('z')]) .or. mode /= 'fast') error stop 20
  end subroutine

  subroutine components_entered_later
    type(field), allocatable :: q(:)
    type(mesh) :: m
    integer :: got(2, 2), e, i
    allocate (q(2), m%p(2))
    !$omp target enter data map(to: q)
    do e = 1, 2
      allocate (q(e)%v(6, 4))
      q(e)%v = reshape([(100 * e + i, i = 1, 24)], [6, 4])
      !$omp target enter data map(to: q(e)%v)
    end do
    !$omp target teams distribute parallel do map(from: got)
    do e = 1, 2
      got(:, e) = [size(q(e)%v), q(e)%v(2, 3)]
      q(e)%v(1, 1) = -e
    end do
    !$omp target exit data map(from: q(2)%v)
    if (any(got /= reshape([24, 114, 24, 214], [2, 2])) .or. q(2)%v(1, 1) /= -2) error stop 30
    if (q(1)%v(1, 1) /= 101) error stop 31
    !$omp target exit data map(from: q(1)%v)
    !$omp target exit data map(release: q)
    if (q(1)%v(1, 1) /= -1) error stop 33

    allocate (m%p(2)%u(64), source=1d0)
    !$omp target enter data map(to: m%p(2)%u)
    call number(m%p(2)%u)
    associate (u => m%p(2)%u)
      !$omp target update from(u)
    end associate
    if (m%p(2)%u(64) /= 64) error stop 32
    !$omp target exit data map(delete: m%p(2)%u)
  end subroutine

  subroutine data_dependences
    integer :: v(100), token, i
    v = 3
    !$omp target enter data map(to: v) depend(out: token) nowait
    !$omp target teams distribute parallel do depend(inout: token) nowait
    do i = 1, 100
      v(i) = 2 * v(i)
    end do
    !$omp target update from(v) depend(inout: token) nowait
    !$omp target exit data map(delete: v) depend(inout: token) nowait
    !$omp taskwait
    if (any(v /= 6)) error stop 40
  end subroutine

  ! More bounds than a kernel gets as arguments, and arrays with no elements or no storage.
  subroutine many_descriptors
    integer, allocatable, dimension(:, :, :, :) :: a, b, c, d, e, f, g, empty, missing
    logical :: holds
    allocate (a(2, 0:1, 3, -1:0), source=1)
    allocate (b, c, d, e, f, g, source=a)
    allocate (empty(0, 1, 1, 1))
    !$omp target map(from: holds)
    a = a + b + c + d + e + f + g
    holds = allocated(empty) .and. .not. allocated(missing) .and. all(lbound(g) == [1, 0, 1, -1])
    !$omp end target
    if (any(a /= 7) .or. .not. holds) error stop 50
  end subroutine

  subroutine late_allocations
    integer, allocatable :: late(:), none
    allocate (declared(3), source=4)
    !$omp target data map(late, none)
    allocate (late(3), source=1)
    !$omp target
    if (.not. allocated(none)) late(:) = late + declared
    !$omp end target
    !$omp end target data
    if (any(late /= 5)) error stop 60
  end subroutine

  subroutine device_addresses(x, absent)
    use iso_c_binding
    integer, target :: x(:)
    integer, optional :: absent(:)
    type(c_ptr) :: on_host
    on_host = c_loc(x(3))
    !$omp target data map(x(3:))
    !$omp target data use_device_addr(x(3:), absent)
    if (c_associated(c_loc(x(3)), on_host) .or. present(absent)) error stop 70
    !$omp target has_device_addr(x, absent)
    if (.not. present(absent)) x(size(x)) = 8
    !$omp end target
    !$omp end target data
    !$omp end target data
    if (x(size(x)) /= 8) error stop 71
  end subroutine

  subroutine structures(boxes)
    type(patch) :: boxes(:)
    !$omp target map(boxes)
    boxes(1)%u = 1
    !$omp end target
  end subroutine
end module

program mapped_arguments
  use mapping_cases
  type(patch) :: boxes(4)
  integer :: numbers(9) = 0
  if (command_argument_count() > 0) call structures(boxes(::2))
  call absent_arguments
  call arrays_with_gaps
  call texts('abc', ['uvw', 'xyz'])
  call components_entered_later
  call data_dependences
  call many_descriptors
  call late_allocations
  call device_addresses(numbers(::2))
end program
