/* fovea devices: what --device can name on this machine, and why not the rest. */
#include "command.h"
#include "json.h"

#include <stdio.h>
#include <string.h>

static void print_device(const fv_device_info *device)
{
    if (json_wanted) {
        print_json(json_pack("{so so sb so}", "name", text_to_json(device->name), "description",
                             text_to_json(device->description), "gpu", device->is_gpu,
                             "memory_bytes", count_to_json(device->memory_bytes)));
        return;
    }
    printf("%-11s%s", device->name, device->description);
    if (device->memory_bytes)
        printf(", %.1f GB%s", (double)device->memory_bytes / 1e9,
               device->is_gpu ? "" : ", not a GPU");
    putchar('\n');
}

static outcome list_devices(session *work, list operands)
{
    (void)work, (void)operands;
    bool has_cuda = false, has_opencl = false;
    const fv_device_info *device;
    for (size_t i = 0; (device = fv_device_at(i)); i++) {
        print_device(device);
        has_cuda |= strncmp(device->name, "cuda", strlen("cuda")) == 0;
        has_opencl |= strncmp(device->name, "opencl", strlen("opencl")) == 0;
    }
    fflush(stdout);
    if (!has_cuda && fv_device_check("cuda"))
        print_note("%s", fv_last_error());
    if (!has_opencl && fv_device_check("opencl"))
        print_note("%s", fv_last_error());
    return SUCCESS;
}

const command devices_command = {
    .name = "devices",
    .operands = "",
    .summary = "List the devices that --device can name, the best GPU first",
    .example = "--json",
    .options = {json_options},
    .run = list_devices,
};
