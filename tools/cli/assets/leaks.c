/* libomptarget never frees the plugins that it makes as the first image is registered, and
 * LeakSanitizer would fail every program for them. The linker sends that call here. */
__attribute__((weak)) void __lsan_disable(void), __lsan_enable(void);
void __real___tgt_register_lib(void *);

__attribute__((visibility("hidden"))) void __wrap___tgt_register_lib(void *images) {
  if (__lsan_disable)
    __lsan_disable();
  __real___tgt_register_lib(images);
  if (__lsan_enable)
    __lsan_enable();
}
