! CASE: -DKIND=allocatable
! GAINS: @_FortranADestroy
! CASE: -DKIND=pointer
! KEEPS:
module types
  type list
    integer, KIND :: items(:)
  end type
end module
subroutine run(own)
  use types
  type(list) :: own
  !$omp parallel firstprivate(own)
  own%items(1) = 1
  !$omp end parallel
end subroutine
