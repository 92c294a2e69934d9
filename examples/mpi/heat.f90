! Heat spreads along a rod. Each MPI rank keeps a part of the rod on a device of its own, and
! exchanges the cells at its ends with its neighbours before every step.
program heat
  use mpi
  use omp_lib
  implicit none
  integer, parameter :: length = 1000, steps = 20
  ! With both ends of the rod at 0, this wave keeps its shape and shrinks by a known factor each step.
  real(8), parameter :: angle = 41 * acos(-1d0) / (length + 1)
  real(8), allocatable :: cells(:), next(:)
  integer :: rank, ranks, left, right, first, last, step, i, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call choose_device
  left = merge(rank - 1, MPI_PROC_NULL, rank > 0)
  right = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
  first = rank * length / ranks + 1
  last = (rank + 1) * length / ranks
  ! The cells just outside are the halo: copies of the neighbours'.
  allocate (cells(first - 1:last + 1), next(first:last))
  cells = [(sin(angle * i), i = first - 1, last + 1)]

  !$omp target data map(cells) map(alloc: next)
  do step = 1, steps
    call exchange_halo
    !$omp target teams distribute parallel do
    do i = first, last
      next(i) = (cells(i - 1) + 2 * cells(i) + cells(i + 1)) / 4
    end do
    !$omp target teams distribute parallel do
    do i = first, last
      cells(i) = next(i)
    end do
  end do
  !$omp end target data

  next = [(sin(angle * i) * ((1 + cos(angle)) / 2)**steps, i = first, last)]
  if (any(abs(cells(first:last) - next) > 1d-12)) error stop 'wrong'
  print '(2(a, i0), a)', 'rank ', rank, ' on device ', omp_get_default_device(), ': right'
  call MPI_Finalize(error)

contains
  ! The ranks of one machine share out its devices.
  subroutine choose_device
    integer :: machine, local_rank
    call MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, machine, error)
    call MPI_Comm_rank(machine, local_rank, error)
    call MPI_Comm_free(machine, error)
    if (omp_get_num_devices() > 0) call omp_set_default_device(mod(local_rank, omp_get_num_devices()))
  end subroutine

  ! The cells go through the host, so any MPI will do.
  subroutine exchange_halo
    !$omp target update from(cells(first:first))
    !$omp target update from(cells(last:last))
    call MPI_Sendrecv(cells(first), 1, MPI_REAL8, left, 0, cells(last + 1), 1, MPI_REAL8, right, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    call MPI_Sendrecv(cells(last), 1, MPI_REAL8, right, 0, cells(first - 1), 1, MPI_REAL8, left, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    !$omp target update to(cells(first - 1:first - 1))
    !$omp target update to(cells(last + 1:last + 1))
  end subroutine
end program
