#include "adapters.h"

namespace trtmend {
namespace {

template <int32_t... Majors>
Release const* findAmong(int32_t major) {
    Release const* found = nullptr;
    ((found = major == Majors ? &release<Majors>() : found), ...);
    return found;
}

} // namespace

Release const* findRelease(int32_t major) {
    return findAmong<TRTMEND_MAJORS>(major);
}

} // namespace trtmend
