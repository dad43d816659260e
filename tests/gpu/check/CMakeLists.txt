add_executable(check_gpu fills.c layers.c main.c memory.c networks.c operators.c setting.c
                         spelling.c spy.c tally.c trial.c yolo.c)
target_link_libraries(check_gpu PRIVATE kernel_cases)
