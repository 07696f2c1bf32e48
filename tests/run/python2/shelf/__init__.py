from boxes import Box
