! Private arrays and structures on `target` and on combined constructs.
! BUILDS: O0 O3-lto
module private_cases
  implicit none
  type weights
    real(8), allocatable :: w(:)
  end type
contains
  subroutine arrays(table)
    real(8), intent(in) :: table(:)
    real(8) :: r(64), c(3), s, t(3)
    complex(8) :: z
    integer :: i
    c = [1, 2, 3]
    s = 2
    z = (0, 1)
    ! The region must see the host's values, and not the device's.
    !$omp target enter data map(to: c, z)
    c(1) = 4
    z = (0, 2)
    !$omp target teams distribute parallel do firstprivate(c, s, table) private(t) map(from: r)
    do i = 1, 64
      t = c * s
      r(i) = sum(t) + table(mod(i, 2) + 1) + aimag(z)
    end do
    !$omp target exit data map(delete: c, z)
    if (any(r /= [(20 + table(mod(i, 2) + 1), i = 1, 64)])) error stop 1

    !$omp target parallel do num_threads(64) schedule(static, 1) firstprivate(c) map(from: r)
    do i = 1, 64
      c(2) = c(2) + i
      r(i) = sum(c)
    end do
    if (any(r /= [(9 + i, i = 1, 64)]) .or. c(2) /= 2) error stop 2
  end subroutine

  subroutine allocatables
    type(weights) :: t
    integer, allocatable :: list(:)
    real(8) :: y(40)
    integer :: i, k
    t%w = [1d0, 2d0, 4d0]
    !$omp target teams distribute parallel do firstprivate(t) map(from: y)
    do i = 1, 40
      t%w(1) = i
      y(i) = sum(t%w)
    end do
    if (any(y /= [(i + 6, i = 1, 40)]) .or. t%w(1) /= 1) error stop 10

    allocate (list(2), source=5)
    !$omp target teams distribute parallel do private(list) map(from: y)
    do i = 1, 40
      list = [(k, k = 1, i)]
      y(i) = sum(list)
    end do
    if (any(y /= [(i * (i + 1) / 2, i = 1, 40)])) error stop 11

    !$omp target firstprivate(list) map(from: y)
    list = [list, 7]
    y(1) = sum(list)
    !$omp end target
    if (y(1) /= 17 .or. size(list) /= 2) error stop 12
  end subroutine
end module

program private_copies
  use private_cases
  call arrays([100d0, 200d0])
  call allocatables
end program
