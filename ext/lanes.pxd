cdef extern from "lanes.h" nogil:
    void add_products(
        int width, const double *a, long a_step, const double *b, long b_step, long count, double *out, long out_step
    )
    void keep_least(int width, const double *scores, double number, double *least, double *which)

cdef extern from "widest.h" nogil:
    void run_widest(...)
