/* The sections that a cfg may have, and the keys of each. Lists here are words between spaces. */
#include "base/text.h"
#include "formats/darknet/network.h"
#include "formats/lacking.h"

#include <string.h>

typedef struct section_rule {
    const char *names;
    fv_darknet_builder *build;
    const char *keys;     /* that the builder reads */
    const char *passed;   /* for training, for Darknet's own scheduling, or for after the network */
    const char *only_off; /* not implemented, and so accepted only as 0 */
} section_rule;

static const section_rule net_rule = {
    "net network", NULL, "width height channels letter_box",
    "batch subdivisions time_steps max_batches learning_rate learning_rate_min momentum decay adam "
    "b1 b2 eps policy burn_in power gamma step steps scale scales seq_scales sgdr_cycle sgdr_mult "
    "track augment_speed sequential_subdivisions try_fix_nan weights_reject_freq equidistant_point "
    "badlabels_rejection_percentage num_sigmas_reject_badlabels ema_alpha loss_scale clip "
    "label_smooth_eps dynamic_minibatch optimized_memory workspace_size_limit_mb use_cuda_graph "
    "max_crop min_crop max_ratio min_ratio center flip blur gaussian_noise mixup cutmix mosaic "
    "mosaic_bound angle aspect saturation exposure hue random resize_step attention adversarial_lr "
    "contrastive contrastive_jit_flip contrastive_color unsupervised max_chart_loss "
    "show_receptive_field"};

static const char passed_in_layers[] = "learning_rate clip onlyforward stopbackward dont_update "
                                       "burnin_update train_only_bn stream wait_stream";
static const char only_off_in_layers[] = "dontload dontloadscales";

static const char passed_in_heads[] =
    "max max_delta jitter resize random absolute forced rescore bias_match focal_loss show_details "
    "counters_per_class label_smooth_eps objectness_smooth iou_loss iou_thresh_kind iou_thresh "
    "ignore_thresh truth_thresh iou_normalizer obj_normalizer cls_normalizer delta_normalizer "
    "uc_normalizer coord_scale object_scale noobject_scale class_scale mask_scale map "
    "thresh nms_threshold nms_kind beta_nms";

static const section_rule layer_rules[] = {
    {"convolutional conv", fv_darknet_convolutional,
     "filters size stride stride_x stride_y dilation pad padding groups batch_normalize cbn "
     "activation antialiasing share_index",
     "assisted_excitation sway rotate stretch stretch_sway angle dot grad_centr reverse",
     "binary xnor bin_output flipped coordconv"},
    {"connected conn", fv_darknet_connected, "output batch_normalize activation"},
    {"batchnorm", fv_darknet_batchnorm},
    {"maxpool max", fv_darknet_maxpool,
     "size stride stride_x stride_y padding antialiasing maxpool_depth out_channels", NULL,
     "maxpool_zero_nonmax"},
    {"local_avgpool local_avg", fv_darknet_local_avgpool, "size stride stride_x stride_y padding"},
    {"avgpool avg", fv_darknet_avgpool},
    {"activation", fv_darknet_activation, "activation"},
    {"softmax soft", fv_darknet_softmax, "groups temperature spatial", "noloss"},
    {"dropout", fv_darknet_identity, NULL,
     "probability dropblock dropblock_size_rel dropblock_size_abs"},
    {"cost", fv_darknet_identity, NULL, "type scale ratio"},
    {"empty silence", fv_darknet_identity},
    {"upsample", fv_darknet_upsample, "stride scale"},
    {"reorg reorg3d", fv_darknet_reorg, "stride reverse"},
    {"crop", fv_darknet_crop, "crop_width crop_height noadjust",
     "flip angle saturation exposure shift"},
    {"route", fv_darknet_route, "layers groups group_id"},
    {"shortcut", fv_darknet_shortcut, "from activation weights_type weights_normalization"},
    {"scale_channels", fv_darknet_scale_channels, "from activation scale_wh"},
    {"sam", fv_darknet_sam, "from activation"},
    {"yolo", fv_darknet_yolo, "classes num mask anchors scale_x_y new_coords", passed_in_heads},
    {"gaussian_yolo", fv_darknet_gaussian_yolo, "classes num mask anchors scale_x_y yolo_point",
     passed_in_heads},
    {"region", fv_darknet_region, "classes num anchors coords softmax", passed_in_heads,
     "classfix log sqrt"},
    {"detection", fv_darknet_detection, "classes num side coords softmax sqrt", passed_in_heads,
     "reorg"},
};

static const section_rule *find_layer_rule(const fv_cfg_section *section)
{
    for (size_t i = 0; i < FV_COUNT_OF(layer_rules); i++)
        if (fv_is_listed(layer_rules[i].names, section->name))
            return &layer_rules[i];
    return NULL;
}

fv_darknet_builder *fv_darknet_builder_of(const fv_cfg_section *section)
{
    const section_rule *rule = find_layer_rule(section);
    return rule ? rule->build : NULL;
}

static bool is_implemented(const section_rule *rule, const fv_cfg_entry *entry)
{
    if (fv_is_listed(rule->keys, entry->key))
        return strcmp(entry->key, "activation") != 0 || fv_darknet_has_activation(entry->value);
    if (fv_is_listed(rule->only_off, entry->key) || fv_is_listed(only_off_in_layers, entry->key))
        return strcmp(entry->value, "0") == 0;
    return fv_is_listed(rule->passed, entry->key) || fv_is_listed(passed_in_layers, entry->key);
}

/* Lists each thing once, with the first line that has it. */
static fv_status note(fv_lacking *lacking, fv_map *seen, fv_arena *arena, char *what, size_t line)
{
    if (!what)
        return FV_ERROR_MEMORY;
    if (fv_map_get(seen, what))
        return FV_OK;
    FV_TRY(fv_map_put(seen, arena, what, what));
    return fv_lacking_note(lacking, arena, fv_arena_format(arena, "%s (line %zu)", what, line));
}

/* Other readers take the last of two, so a user may well expect that. */
static void warn_if_repeated(const fv_cfg_section *section, const fv_cfg_entry *entry)
{
    const fv_cfg_entry *first = fv_cfg_find(section, entry->key);
    if (strcmp(first->value, entry->value) != 0)
        fv_log(FV_LOG_WARNING,
               "the cfg sets %s on lines %zu and %zu; as in Darknet, the first holds", entry->key,
               first->line, entry->line);
}

fv_status fv_darknet_check(const fv_cfg *cfg, fv_arena *arena)
{
    fv_lacking lacking = {0};
    fv_map seen = {0};
    for (size_t i = 0; i < cfg->count; i++) {
        const fv_cfg_section *section = &cfg->sections[i];
        const section_rule *rule = i ? find_layer_rule(section) : &net_rule;
        if (!rule)
            FV_TRY(note(&lacking, &seen, arena, fv_arena_format(arena, "[%.30s]", section->name),
                        section->line));
        for (size_t k = 0; rule && k < section->count; k++) {
            const fv_cfg_entry *entry = &section->entries[k];
            if (fv_is_listed(rule->keys, entry->key))
                warn_if_repeated(section, entry);
            if (is_implemented(rule, entry))
                continue;
            char *what = fv_arena_format(arena, "%.30s=%.30s in [%s]", entry->key, entry->value,
                                         section->name);
            FV_TRY(note(&lacking, &seen, arena, what, entry->line));
        }
    }
    return fv_lacking_check(&lacking);
}
