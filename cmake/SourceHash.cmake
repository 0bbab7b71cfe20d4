# Writes OUTPUT, a header that defines WEIR_SOURCE_HASH as a hash of the contents of FILES. Saved work is stamped with
# it, so that no build takes up what another has baked.
set(hashes)
foreach(path IN LISTS FILES)
  file(SHA256 ${path} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash "${hashes}")
file(WRITE ${OUTPUT} "#define WEIR_SOURCE_HASH \"${hash}\"\n")
