! What kernels call of flang's runtime gives what the host's runtime gives.
! BUILDS: O3-lto
module work
  implicit none
  integer, parameter :: room = 400
  type inner
    integer :: k = 7
    real :: w(2) = [1., 2.]
  end type
  type outer
    type(inner) :: parts(2)
    real(8), allocatable :: v(:)
    character(3) :: name = 'abc'
  end type
  type results
    integer :: count = 0
    real(8) :: values(room) = 0
  end type
contains
  subroutine put(r, values)
    type(results) :: r
    real(8) :: values(:)
    !$omp declare target
    r%values(r%count + 1:r%count + size(values)) = values
    r%count = r%count + size(values)
  end subroutine

  subroutine reverse(a, n)
    integer :: n
    real(8) :: a(n), copy(n)
    !$omp declare target
    copy = a
    a = copy(n:1:-1)
  end subroutine

  subroutine storage(r, a, b)
    type(results) :: r
    real(8) :: a(:, :), b(:)
    type(outer) :: first, second
    real(8), allocatable :: grown(:), table(:, :)
    !$omp declare target
    call reverse(a(2, :), size(a, 2))
    b(2:) = b(:size(b) - 1)
    first%v = b
    first%parts(2)%k = 9
    second = first
    first%v(1) = -1
    allocate (table(2, 2), source=3d0)
    grown = b(:2)
    grown = [grown, b, sum(table)]
    call put(r, [a(2, :), second%v, grown, real(second%parts%k, 8), real(second%parts(1)%w, 8)])
    deallocate (grown)
    call put(r, [merge(1d0, 0d0, allocated(grown)), real(ichar(second%name(2:2)), 8)])
  end subroutine

  subroutine arrays(r, a, b, whole, mask)
    type(results) :: r
    real(8) :: a(:, :), b(:)
    integer :: whole(:)
    logical :: mask(:)
    !$omp declare target
    call put(r, [sum(a), product(b), maxval(b), minval(a), norm2(b), dot_product(b, b), sum(b, mask=mask)])
    call put(r, [sum(a, 1), maxval(a, 2), matmul(a, b), matmul(b, a), cshift(b, 1), eoshift(b, -1), norm2(a, 1)])
    call put(r, [matmul(transpose(a), a), spread(b, 1, 2), reshape(b, [2, 2], pad=[9d0], order=[2, 1])])
    call put(r, [pack(b, mask), unpack(b, mask, 0d0), merge(b, -b, mask)])
    call put(r, real([count(mask), maxloc(b, 1), minloc(a), findloc(whole, whole(2), 1), findloc(a, a(2, 3))], 8))
    call put(r, real([sum(whole), iall(whole), iany(whole), iparity(whole), lbound(a), ubound(a)], 8))
    call put(r, merge(1d0, 0d0, [any(mask), all(mask), parity(mask), is_contiguous(a(1, :))]))
  end subroutine

  subroutine scalars(r, x, k)
    type(results) :: r
    real(8) :: x
    integer :: k
    real :: y
    complex(8) :: z
    character(6) :: text
    character(14) :: joined
    !$omp declare target
    y = real(x)
    z = cmplx(x, k, 8)
    call put(r, [mod(x, 2d0), modulo(x, 3d0), real([mod(y, 2.), modulo(y, -3.), y**k, spacing(y)], 8), x**k, x**(-k)])
    call put(r, [fraction(x), nearest(x, 1d0) - x, spacing(x), rrspacing(x), scale(x, k), set_exponent(x, k)])
    call put(r, [erfc_scaled(x), gamma(x), hypot(x, 2d0), bessel_j0(x), bessel_jn(k, x), sind(x), anint(x)])
    call put(r, real([exponent(x), k**k, modulo(-k, 2), ishftc(k, 31), popcnt(k), nint(x), ceiling(x)], 8))
    call put(r, [x**int(k, 8), x**int(-k, 2), real([k**(-k), (-1)**(-k), int(int(k, 8)**(7 * k) / 1000000)], 8)])
    z = z * z / (z + 1) + abs(z) + exp(z) + sqrt(z) + log(z) + sin(z) + z**2
    call put(r, [z%re, z%im])
    text = ' ab' // achar(96 + k)
    joined = adjustl(text) // adjustr(text) // repeat('z', 2)
    call put(r, real([index(joined, 'ab', .true.), len_trim(text), scan(joined, 'z'), verify(text, ' a')], 8))
    call put(r, [real(len(trim(text)), 8), merge(1d0, 0d0, text < joined)])
  end subroutine

  subroutine everything(r, seed)
    type(results) :: r
    integer :: seed, i, whole(3)
    real(8) :: a(3, 3), b(3)
    !$omp declare target
    a = reshape([(real(mod(i * i * seed, 11) - 4, 8), i = 1, 9)], [3, 3])
    b = [1.5d0, -2d0, 0.25d0 * seed]
    whole = [7, 13, 5] * seed
    call arrays(r, a, b, whole, b > 0)
    call scalars(r, seed * 1.75d0 - 4.1d0, seed)
    call storage(r, a, b)
  end subroutine
end module

! PRINTS: ok
program runtime_like_the_host
  use omp_lib
  use work
  implicit none
  integer, parameter :: seeds = 4
  type(results) :: expected(seeds), actual(seeds)
  logical :: on_host(seeds)
  integer :: seed, i

  !$omp target teams distribute parallel do map(tofrom: actual) map(from: on_host)
  do seed = 1, seeds
    on_host(seed) = omp_is_initial_device()
    call everything(actual(seed), seed)
  end do
  if (any(on_host)) error stop 'ran on the host'
  do seed = 1, seeds
    call everything(expected(seed), seed)
    if (expected(seed)%count /= actual(seed)%count) error stop 'wrong count'
    do i = 1, expected(seed)%count
      associate (want => expected(seed)%values(i), got => actual(seed)%values(i))
        if (abs(got - want) <= 1d-11 * abs(want)) cycle
        print *, 'seed', seed, 'value', i, 'is', got, 'and not', want
        error stop
      end associate
    end do
  end do
  print *, 'ok'
end program
