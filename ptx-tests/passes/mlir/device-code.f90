! CASE: -DUSE=
! LACKS: @_QPhelper
! LACKS: sym_name = "_QPhelper"
! CASE: -DUSE=action=>helper
! KEEPS: sym_name = "_QPhelper"
! LOSES: callee = @_QPhelper
subroutine helper
end subroutine
subroutine run
  external :: helper
  procedure(), pointer :: action
  call helper
  !$omp target
  USE
  !$omp end target
end subroutine
