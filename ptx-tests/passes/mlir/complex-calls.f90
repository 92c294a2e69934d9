! CASE: -DBINDING=
! GAINS: tuple<f32, f32>
! GAINS: @__devicertl_csinh
! CASE: -DBINDING=bind(c)
! LACKS: tuple<f32, f32>
complex function f(z) BINDING
  !$omp declare target
  complex :: z
  f = sinh(z)
end function
