! CASE: -DWRITE=
! LACKS: private_syms
! GAINS: "fir.allocmem"
! CASE: -DWRITE=table(1)=0
! LOSES: private_syms
! KEEPS: "omp.parallel"(%
subroutine run(a, table)
  integer :: a(8), table(8)
  !$omp target parallel firstprivate(table)
  WRITE
  a(1) = table(2)
  !$omp end target parallel
end subroutine
