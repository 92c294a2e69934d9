! CASE: -DKIND=allocatable -DSHAPE=:
! GAINS: members_index
! CASE: -DKIND=target -DSHAPE=4
! KEEPS: members_index
subroutine run(q)
  type field
    sequence
    integer, pointer :: v(:)
  end type
  type(field), KIND :: q(SHAPE)
  !$omp target enter data map(to: q(2)%v)
end subroutine
