/* The measured limit that layers are held against. */
#include "engine/engine.h"
#include "fovea/tools.h"

double fv_engine_measure_limit(const fv_engine *engine)
{
    const fv_target *target = &engine->planner.target;
    const fv_device *device = &target->device;
    return device->measure_limit ? device->measure_limit(device->context, target->threads) : 0;
}
