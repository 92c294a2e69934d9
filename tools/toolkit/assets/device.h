/* Read before each source when it is compiled for a GPU. It keeps what clang would otherwise refuse, or
 * leave out of the IR. */
#pragma once
#pragma clang system_header

/* clang defines this itself, but not for AMD without ROCm's libraries. */
#if defined(__DEVICERTL_DEBUG_KIND) && defined(__AMDGCN__)
#pragma omp begin declare target device_type(nohost)
__attribute__((weak, used)) extern const int __omp_rtl_debug_kind = __DEVICERTL_DEBUG_KIND;
#pragma omp end declare target
#endif

#ifdef __NVPTX__
/* clang refuses va_arg for NVIDIA, although its back end passes variable arguments. They lie one after
 * another, each at its own alignment. */
#define __builtin_va_arg(list, type)                                                                 \
  (*(__typeof__(type) *)((list) = (char *)(list) + (-(__UINTPTR_TYPE__)(list) & (__alignof__(type) - 1)) + \
                                  sizeof(type),                                                      \
                         (char *)(list) - sizeof(type)))
#endif

#if defined(__cplusplus) && __cplusplus >= 201103L

/* libstdc++ leaves the members of std::string to its library, which a GPU lacks. */
#if __has_include(<bits/c++config.h>)
#include <bits/c++config.h>
#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE -1
#endif

/* clang drops the classes of a dynamic_cast. Here each becomes part of the name of a function, where
 * the link step reads it before it replaces this call. */
extern "C" void *__devicertl_find_part(void *object, void *source, __SIZE_TYPE__ class_bytes,
                                       void (*to)(), void (*from)());
extern "C" void __cxa_bad_cast();

namespace __devicertl {
template <class Class> void name() {}

enum Kind { upwards, search, builtin };
template <Kind> struct kind {};

template <class To, class From> constexpr To *cast(From *from, kind<upwards>) {
  /* This form reaches a private base too, as the caller may. */
  return (To *)from;
}

template <class To, class From> To *cast(From *from, kind<search>) {
  if (!from)
    return nullptr;
  void *object = (void *)dynamic_cast<const volatile void *>(from);
  return (To *)__devicertl_find_part(object, (void *)from, __is_base_of(From, To) ? sizeof(To) : 0,
                                     name<__remove_cv(To)>, name<__remove_cv(From)>);
}

/* clang manages a cast to void. The step refuses one to a class without a virtual table. */
template <class To, class From> constexpr To *cast(From *from, kind<builtin>) {
  return dynamic_cast<To *>(from);
}

template <class To, class From> constexpr To *cast(From *from) {
  return cast<To>(from, kind<__is_base_of(To, From) ? upwards : __is_polymorphic(To) ? search : builtin>());
}

template <class To> constexpr To *checked(To *part) { return part ? part : (__cxa_bad_cast(), part); }

template <class To> struct to {
  template <class From> static constexpr To from(From &&object) {
    return static_cast<To>(*checked(cast<__remove_reference_t(To)>(__builtin_addressof(object))));
  }
};

template <class To> struct to<To *> {
  template <class From> static constexpr To *from(From *object) { return cast<To>(object); }
};

template <class To, class From> constexpr __remove_cv(To) dynamic_cast_(From &&from) {
  return to<__remove_cv(To)>::from(static_cast<From &&>(from));
}
} // namespace __devicertl

#define dynamic_cast __devicertl::dynamic_cast_
#endif
