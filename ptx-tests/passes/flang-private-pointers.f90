! VENDOR: amd
! CASE: -cpp -DKIND=complex(8) -latomic
! LOSES: @__atomic_load(i64, ptr, ptr addrspace(5)
! CASE: -cpp -DKIND=integer
! KEEPS:
subroutine run(z, copy)
  KIND :: z, copy
  !$omp target map(z, copy)
  !$omp atomic read
  copy = z
  !$omp end target
end subroutine
