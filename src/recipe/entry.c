/* An entry's numbers, which come from a calibration file or from a recipe's own text. */
#include "recipe/calibration.h"

#include "base/text.h"

#include <string.h>

const char *fv_entry_add_numbers(fv_entry *entry, const char *text)
{
    for (;; entry->count++) {
        text += strspn(text, FV_ENTRY_SEPARATORS);
        const char *end = text;
        double number;
        if (!fv_parse_real(&end, &number) || !strchr(FV_ENTRY_SEPARATORS "@#", *end))
            return text;
        if (entry->count < FV_ENTRY_NUMBERS)
            entry->numbers[entry->count] = number;
        text = end;
    }
}
