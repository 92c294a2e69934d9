! CASE: -DSHAPE=:
! GAINS: @omp_get_mapped_ptr
! CASE: -DSHAPE=8
! LACKS: @omp_get_mapped_ptr
subroutine run(a)
  integer :: a(SHAPE)
  !$omp target data use_device_addr(a)
  call send(a)
  !$omp end target data
end subroutine
