# Defines devicertl::devicertl. C and C++ targets that link it offload their target regions.
#
# DEVICERTL_ARCHITECTURES lists the GPUs to compile for, such as "sm_80;sm_90". By default they are
# those that `devicertl cc` would choose.

if(TARGET devicertl::devicertl)
  return()
endif()

get_filename_component(devicertl_EXECUTABLE "${CMAKE_CURRENT_LIST_DIR}/../../../bin/devicertl" ABSOLUTE)
set(DEVICERTL_ARCHITECTURES "" CACHE STRING "GPU architectures to offload to")

# Sets `flags`, or else `problem`.
function(_devicertl_ask flags problem)
  foreach(language CXX C)
    if(NOT CMAKE_${language}_COMPILER_LOADED)
      continue()
    endif()
    set(compiler "${CMAKE_${language}_COMPILER_ID} ${CMAKE_${language}_COMPILER_VERSION}")
    if(NOT compiler MATCHES "^Clang 22\\.")
      set(${problem} "The ${language} compiler is ${compiler}, but devicertl needs Clang 22. Configure \
an empty build folder with CC=clang-22 CXX=clang++-22." PARENT_SCOPE)
      return()
    endif()
    # A compiler with an argument is `devicertl cc`, or some other wrapper.
    if(NOT CMAKE_${language}_COMPILER_ARG1)
      set(setting "DEVICERTL_CLANG=${CMAKE_${language}_COMPILER}")
    endif()
  endforeach()

  set(archs ${DEVICERTL_ARCHITECTURES})
  list(TRANSFORM archs PREPEND "--offload-arch=")
  # Standard error stays on the terminal, where the first call shows its progress.
  execute_process(COMMAND "${CMAKE_COMMAND}" -E env ${setting} "${devicertl_EXECUTABLE}" flags ${archs}
    OUTPUT_VARIABLE printed OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    set(${problem} "`devicertl flags` failed, for the reason above." PARENT_SCOPE)
  endif()
  # The optimization level is the build type's to choose.
  string(REGEX REPLACE "^([^ ]+) -O3 " "\\1 " printed "${printed}")
  set(${flags} "${printed}" PARENT_SCOPE)
endfunction()

_devicertl_ask(_devicertl_flags devicertl_NOT_FOUND_MESSAGE)
if(devicertl_NOT_FOUND_MESSAGE)
  set(devicertl_FOUND FALSE)
  return()
endif()

add_library(devicertl::devicertl INTERFACE IMPORTED)
set_target_properties(devicertl::devicertl PROPERTIES
  INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:C,CXX>:SHELL:$<$<CONFIG:>:-O3> ${_devicertl_flags}>"
  INTERFACE_LINK_OPTIONS "SHELL:${_devicertl_flags}")
