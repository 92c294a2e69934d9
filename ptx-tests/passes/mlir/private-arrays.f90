! CASE: -DKIND=target
! LACKS: "fir.allocmem"
! LOSES: "fir.freemem"
! CASE: -DKIND=allocatable
! KEEPS: "fir.allocmem"
subroutine run(a)
  !$omp declare target
  integer, KIND :: a(:)
  !$omp parallel private(a)
  a = 1
  !$omp end parallel
end subroutine
